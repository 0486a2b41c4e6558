"""The methods that correct a backbone's plan, and their checkpoints.

A method is one folder, which registers its classes with `methods.register`. Only its `training` module, which is
imported when it is needed, may use torch: the adapter's process never loads that.
"""
