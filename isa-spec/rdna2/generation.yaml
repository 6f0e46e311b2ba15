include: ../amd
generation: Rdna2
name: Rdna2

settings:
  wave: [Wave32, Wave64]
  chip: [Gfx1030, Gfx1013]
