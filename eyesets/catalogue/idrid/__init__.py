"""IDRiD's grades and centres. The public part is `builder.Idrid`."""
