"""IDRiD's lesion masks. The public part is `builder.IdridLesions`."""
