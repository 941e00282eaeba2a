# A house's stairs between walls: a flight, three winders, a flight, and a landing that turns the other way.
name: stairwell
width: 1 m
walls: both
sections:
  - flight: {rise: 17 cm, tread: 28 cm, count: 4, nosing: 25 mm}
  - winders: {rise: 17 cm, side: left, count: 3, nosing: 25 mm}
  - flight: {rise: 17 cm, tread: 28 cm, count: 4, nosing: 25 mm}
  - quarter_turn: {side: right}
  - flight: {rise: 17 cm, tread: 28 cm, count: 3, nosing: 25 mm}
