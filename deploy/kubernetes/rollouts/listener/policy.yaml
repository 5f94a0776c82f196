tolerance: 10%
