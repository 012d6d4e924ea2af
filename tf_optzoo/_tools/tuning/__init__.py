"""Trial runs that choose an optimizer and its learning rate."""
