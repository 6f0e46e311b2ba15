include: ../amd
generation: Rdna2
