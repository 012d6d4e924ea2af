"""Definitions that are copied into ported files. The tool reads them and never imports them."""
