# What AMD's generations share. A generation's own folder includes this one, and adds its registers, its long
# encodings, its descriptors and the instructions that the others lack.
generations: [Rdna2]
