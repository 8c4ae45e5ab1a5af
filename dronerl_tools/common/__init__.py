"""What several commands share: options, output files, plots and pages."""
