"""What the Snakefile needs: validated settings, digests and the plan of jobs."""
