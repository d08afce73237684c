"""What runs on the computer: training, reading data, the driver and the command line."""
