"""Reports, class libraries, classifiers and the fusion centre."""
