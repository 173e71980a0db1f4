"""Will these unlabelled rows help? `dragsim.learn` has the public names."""
