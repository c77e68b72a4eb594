"""A package, since Ciw installs one of this name, which would otherwise hide this folder."""
