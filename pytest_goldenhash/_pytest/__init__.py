"""All that knows pytest, split by the role of the process: worker, controller or child."""
