# England's Approved Document K allows a home a rise of up to 220 mm, at a pitch of up to 42 degrees.
name: UK private stairs
sections:
  - flight: {rise: 200 mm, tread: 223 mm, count: 12, nosing: 16 mm, thickness: 25 mm}
