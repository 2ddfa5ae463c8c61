"""Which radar sent this pulse, and what is the target that carries it?"""
