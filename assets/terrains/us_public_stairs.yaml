# The steepest that the ADA Standards (504) and the International Building Code (1011) allow in a public building.
name: US public stairs
sections:
  - flight: {rise: 7 in, tread: 11 in, count: 8, nosing: 1.25 in, thickness: 1.5 in, width: 44 in, uneven: 0.18 in}
  - landing: {length: 44 in}
