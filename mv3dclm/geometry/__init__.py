"""Camera, pose, landmark scheme, shape model and views."""
