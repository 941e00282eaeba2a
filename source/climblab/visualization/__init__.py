"""Shows a policy: live in the browser, as a video, or as a plot of its rewards."""
