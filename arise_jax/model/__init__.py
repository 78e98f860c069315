"""`PanelModel` and its parts. Each part stores and describes itself."""
