namespace: spraycan
name: miniature
version: 0.1.0
