# The ray unit: it tests a ray against one node of a bounding volume hierarchy. The shader does the traversal.
#
# The descriptor is as in AMD's manual, and the nodes and the results are as in AMD's GPURT and Mesa's RADV. No
# measurement backs the last bits of a result, or the order of boxes at one distance. The arithmetic is the host's in
# every float mode.
descriptors:
  BVH_SHARP:
    words: 4
    fields:
      # The address counts 256 bytes, and the last node 64.
      base_address: 0..=31
      base_address_hi: 32..=39
      box_grow_value: 55..=62
      box_sort_en: 63
      last_node: 64..=95
      last_node_hi: 96..=105
      triangle_return_mode: 120
      kind: 124..=127

instructions:
  IMAGE_BVH{pointer}_INTERSECT_RAY:
    for: {pointer: ["", 64]}
    encoding: {MIMG: 0xe6 + pointer}
    values: {extras: 1 + pointer}
    operands: "vdata: Out<VectorReg<[u32; 4]>>, vaddr: RayAddress<u32>, srsrc: [u32; 4]"
    print: |
      mnemonic();
      operands();
      print_flag(a16, "a16");
    does: vdata = intersect_node(srsrc);

functions: |
  const BVH_TYPE: u32 = 8;
  /// The low three bits of a node's pointer. Those below these are triangles, and those above are the shader's own.
  const HALF_BOXES: u32 = 4;
  const FLOAT_BOXES: u32 = 5;
  const NO_NODE: u32 = 0xffff_ffff;

  struct NodeRay { extent: f32, origin: [f32; 3], direction: [f32; 3], inverse: [f32; 3] }

  /// It follows the node's pointer in the address registers.
  fn node_ray() -> NodeRay {
      let (mut origin, mut along) = (zero::<[f32; 3]>(), zero::<[f32; 6]>());
      for axis in 0..3 { origin[axis] = f32::from_bits(address_word(extras + 1 + axis, false)); }
      for i in 0..6 {
          let item = address_item(extras + 4, i, a16, false);
          along[i] = if a16 { f16_to_f32(item) } else { f32::from_bits(item) };
      }
      NodeRay {
          extent: f32::from_bits(address_word(extras, false)),
          origin,
          direction: [along[0], along[1], along[2]],
          inverse: [along[3], along[4], along[5]],
      }
  }

  /// A node of the shader's own, or one past the descriptor's last, is not read and gives all ones. RADV's traversal
  /// hands the instruction its instance nodes too.
  fn intersect_node(tree: [u32; 4]) -> [u32; 4] {
      refuse_if(specialize(field_of(tree, BVH_SHARP.kind) != BVH_TYPE), "its descriptor is not that of a BVH");
      let first = address_word(0, false);
      let second = if extras == 2 { address_word(1, false) } else { 0 };
      let kind = first & 7;
      let last_unit = (pack(first, second) >> 3) + (kind == FLOAT_BOXES) as u64;
      let exists = kind <= FLOAT_BOXES && last_unit <= pack(field_of(tree, BVH_SHARP.last_node), field_of(tree, BVH_SHARP.last_node_hi));

      let units = field_of(tree, BVH_SHARP.base_address);
      let start = pack(units << 8, units >> 24 | field_of(tree, BVH_SHARP.base_address_hi) << 8);
      let base = start + pack(first >> 3 << 6, first >> 29 | second << 3);
      let mut node = [0u32; 28];
      for row in 0..7 {
          let when = active & exists & (row < 4 || kind == FLOAT_BOXES);
          let words = load::<[u32; 4]>(Location { space: Space::Global, when, base, offset: 16 * row, .. });
          for i in 0..4 { node[4 * row + i] = words[i]; }
      }
      let ray = node_ray();
      if !exists {
          [NO_NODE; 4]
      } else if kind >= HALF_BOXES {
          intersect_boxes(tree, node, kind == HALF_BOXES, ray)
      } else {
          intersect_triangle(tree, node, kind, ray)
      }
  }

  /// Four pointers, and then each child's least and greatest corner. It gives the children that the ray hits.
  fn intersect_boxes(tree: [u32; 4], node: [u32; 28], has_halves: bool, ray: NodeRay) -> [u32; 4] {
      let growth = fadd(1.0f32, fmul(u32_to_f32(field_of(tree, BVH_SHARP.box_grow_value)), power_of_two::<f32>(-24)));
      let (mut children, mut distances) = ([0u32; 4], zero::<[f32; 4]>());
      for child in 0..4 {
          let mut corners = zero::<[f32; 6]>();
          for i in 0..6 {
              let narrow_bound = f16_to_f32(bits(node[4 + 3 * child + i / 2], i % 2 * 16, 16));
              corners[i] = if has_halves { narrow_bound } else { f32::from_bits(node[4 + 6 * child + i]) };
          }
          let (mut entries, mut exits) = (zero::<[f32; 3]>(), zero::<[f32; 3]>());
          for axis in 0..3 {
              let least = fmul(fsub(corners[axis], ray.origin[axis]), ray.inverse[axis]);
              let greatest = fmul(fsub(corners[3 + axis], ray.origin[axis]), ray.inverse[axis]);
              let runs_back = flt(ray.inverse[axis], 0.0);
              entries[axis] = select(runs_back, greatest, least);
              exits[axis] = select(runs_back, least, greatest);
          }
          // A ray that lies in one of the box's faces gives a NaN on that axis, which loses here. An unused box starts with one.
          let enters = fmax(fmax(entries[0], entries[1]), entries[2]);
          let leaves = fmin(fmin(exits[0], exits[1]), exits[2]);
          let is_void = is_nan(corners[0]) | is_nan(enters) | is_nan(leaves);
          distances[child] = fmax(enters, 0.0);
          let is_hit = !is_void & fle(distances[child], fmul(fmin(leaves, ray.extent), growth));
          children[child] = select(is_hit, node[child], NO_NODE);
      }
      if specialize(flag_of(tree, BVH_SHARP.box_sort_en)) { nearest_first(children, distances) } else { children }
  }

  /// A sorting network, with the misses last.
  fn nearest_first(unsorted: [u32; 4], keys: [f32; 4]) -> [u32; 4] {
      let (mut children, mut distances) = (unsorted, keys);
      for (a, b) in [(0, 2), (1, 3), (0, 1), (2, 3), (1, 2)] {
          let (earlier, later, near, far) = (children[a], children[b], distances[a], distances[b]);
          let swaps = (earlier == NO_NODE) | (later != NO_NODE) & flt(far, near);
          children[a] = select(swaps, later, earlier);
          children[b] = select(swaps, earlier, later);
          distances[a] = select(swaps, far, near);
          distances[b] = select(swaps, near, far);
      }
      children
  }

  /// The node has five vertices and an id. It gives the numerator and the denominator of the distance, and then either
  /// the numerators of two barycentrics, or the id and whether the ray hits. The ray's extent plays no part.
  fn intersect_triangle(tree: [u32; 4], node: [u32; 28], kind: u32, ray: NodeRay) -> [u32; 4] {
      let a = node_vertex(node, kind, [0, 1, 2, 2]);
      let b = node_vertex(node, kind, [1, 3, 3, 4]);
      let c = node_vertex(node, kind, [2, 2, 4, 0]);
      // By Cramer's rule, as Moeller and Trumbore arrange it. The denominator is positive on the front face.
      let (ab, ac, from_a) = (vector_between(a, b), vector_between(a, c), vector_between(a, ray.origin));
      let (p, q) = (cross_product(ray.direction, ac), cross_product(from_a, ab));
      let (distance, denominator) = (dot_product(ac, q), dot_product(p, ab));
      let (of_b, of_c) = (dot_product(from_a, p), dot_product(ray.direction, q));
      let is_ahead = flt(0.0, denominator) & fle(0.0, distance) | flt(denominator, 0.0) & fle(distance, 0.0);
      let is_hit = is_ahead & passes_through([a, b, c], ray);

      let id = node[15];
      let mut rest = [id, is_hit as u32];
      if specialize(flag_of(tree, BVH_SHARP.triangle_return_mode)) {
          // The type's byte of the id names the vertices of the two weights, which undoes the builder's rotation.
          let of_a = fsub(fsub(denominator, of_b), of_c);
          for i in 0..2 {
              let vertex = bits(id, 8 * kind + 2 * i, 2);
              rest[i] = if !is_hit { 0 } else if vertex == 1 { of_b.to_bits() } else if vertex == 2 { of_c.to_bits() } else { of_a.to_bits() };
          }
      }
      [select(is_hit, distance.to_bits(), infinity::<f32>()), select(is_hit, denominator.to_bits(), 0x3f80_0000), rest[0], rest[1]]
  }

  /// `choices` has the vertex for each type of triangle.
  const fn node_vertex(node: [u32; 28], kind: u32, choices: [u32; 4]) -> [f32; 3] {
      let mut vertex = zero::<[f32; 3]>();
      for axis in 0..3 {
          let mut chosen = node[3 * choices[0] + axis];
          for other in 1..4 { chosen = select(kind == other, node[3 * choices[other] + axis], chosen); }
          vertex[axis] = f32::from_bits(chosen);
      }
      vertex
  }

  /// Whether the ray's line meets a triangle, by the watertight test of Woop, Benthin and Wald. Each vertex is sheared
  /// along the ray, alike in every triangle that has it. Rounding may then move the ray onto an edge, which counts as a
  /// hit on both sides, and never across one.
  fn passes_through(vertices: [[f32; 3]; 3], ray: NodeRay) -> bool {
      let direction = along_major_axis(ray.direction, ray.direction);
      let (mut x, mut y) = (zero::<[f32; 3]>(), zero::<[f32; 3]>());
      for i in 0..3 {
          let vertex = along_major_axis(vector_between(ray.origin, vertices[i]), ray.direction);
          x[i] = fsub(fmul(vertex[0], direction[2]), fmul(direction[0], vertex[2]));
          y[i] = fsub(fmul(vertex[1], direction[2]), fmul(direction[1], vertex[2]));
      }
      let (mut none_is_left, mut none_is_right) = (true, true);
      for i in 0..3 {
          let (rising, falling) = (fmul(x[i], y[(i + 1) % 3]), fmul(y[i], x[(i + 1) % 3]));
          none_is_left &= fle(rising, falling);
          none_is_right &= fle(falling, rising);
      }
      none_is_left != none_is_right
  }

  /// Rotates the axes so that the last is the one on which `direction` is longest.
  fn along_major_axis(vector: [f32; 3], direction: [f32; 3]) -> [f32; 3] {
      let [x, y, z] = [magnitude(direction[0]), magnitude(direction[1]), magnitude(direction[2])];
      if z >= max(x, y) { vector } else if y >= x { [vector[2], vector[0], vector[1]] } else { [vector[1], vector[2], vector[0]] }
  }

  fn vector_between(from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
      [fsub(to[0], from[0]), fsub(to[1], from[1]), fsub(to[2], from[2])]
  }

  fn cross_product(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
      let mut product = a;
      for i in 0..3 { product[i] = fsub(fmul(a[(i + 1) % 3], b[(i + 2) % 3]), fmul(a[(i + 2) % 3], b[(i + 1) % 3])); }
      product
  }

  fn dot_product(a: [f32; 3], b: [f32; 3]) -> f32 {
      fadd(fadd(fmul(a[0], b[0]), fmul(a[1], b[1])), fmul(a[2], b[2]))
  }
