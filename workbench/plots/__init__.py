"""Tables in, figures out. No fitting and no widgets."""
