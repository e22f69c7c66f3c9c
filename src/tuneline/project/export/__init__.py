"""`tuneline export`: a model, with the source that runs it, as a package that pip installs."""
