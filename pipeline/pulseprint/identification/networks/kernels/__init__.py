"""What the networks spend their time on, for the CPU, for a GPU, and in plain PyTorch."""
