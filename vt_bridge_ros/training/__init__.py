"""The training commands' work: a backbone through lerobot's trainer, and a corrector through its method's own."""
