"""Speed and memory targets, each as a ratio to a baseline that is measured in the same run."""
