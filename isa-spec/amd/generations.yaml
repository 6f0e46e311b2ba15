# What AMD's generations share. A generation's own folder includes this one, and adds its settings, the layouts of its
# descriptors and the instructions that the others lack.
#
# The PS4 Pro adds 16-bit and three-input operations to GCN. All that shadPS4 lists have the numbers that RDNA2 gives
# them, so the Pro is taken to have the rest of their families too.
generations: [Gcn, Rdna2]
