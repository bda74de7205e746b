"""The models that are trained on features. A head extends `interface.Head` and is listed in `registry`."""
