# A ramp of 1 in 12, the steepest that the ADA Standards (405) allow, between two usual kerbs.
name: street
friction: 0.7
sections:
  - kerb: {height: 125 mm}
  - landing: {length: 1 m}
  - slope: {length: 2 m, angle: 4.76 deg}
  - hole: {depth: 6 cm, length: 30 cm, width: 30 cm, offset: 15 cm}
  - kerb: {height: 125 mm, direction: down}
