"""PAPILA: glaucoma in both eyes of each patient. The public part is `builder.Papila`."""
