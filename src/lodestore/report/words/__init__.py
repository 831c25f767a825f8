"""What `explain` says for each reason code. Any file here may call `describe_pass`."""
