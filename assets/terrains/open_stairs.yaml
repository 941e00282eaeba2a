name: open stairs
sections:
  - flight: {rise: 17 cm, tread: 29 cm, count: 8, nosing: 25 mm, open_risers: true}
