"""Find the pairs of submissions that share more than chance explains. No mark depends on this."""
