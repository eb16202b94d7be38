"""Every form of label over several seeds, to hold one checkout's results against another's."""
