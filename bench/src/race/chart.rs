//! Draws speeds as bars, in SVG.

/// Pixels: the bars' left edge, their length at native speed, the first row's top, and a row's height.
const LEFT: f64 = 120.0;
const NATIVE: f64 = 440.0;
const TOP: f64 = 64.0;
const ROW: f64 = 30.0;
const COLOURS: [&str; 2] = ["#1f6fb2", "#e08a1e"];

/// Each row has a name, and a speed for each guest.
pub fn draw(device: &str, guests: [&str; 2], rows: &[(&str, [f64; 2])]) -> String {
    let most = rows.iter().flat_map(|row| row.1).fold(1.0, f64::max);
    let (width, bottom) = ((LEFT + NATIVE * most + 60.0).round(), TOP + ROW * rows.len() as f64);
    let height = bottom + 30.0;
    let text = |x: f64, y: f64, style: &str, text: &str| {
        let text = text.replace('&', "&amp;").replace('<', "&lt;");
        format!(r#"<text x="{x:.0}" y="{y:.0}" {style}>{text}</text>"#)
    };
    let bar = |x: f64, y: f64, length: f64, colour: &str| {
        format!(r#"<rect x="{x:.0}" y="{y:.0}" width="{length:.1}" height="11" fill="{colour}"/>"#)
    };
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(
            12.0,
            22.0,
            r#"font-size="15" font-weight="bold""#,
            "Speed of translated shaders, as a share of their GLSL's",
        ),
        text(12.0, 42.0, r##"fill="#555""##, device),
    ];
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let (x, colour) = (LEFT + NATIVE * share, if share == 1.0 { "#888" } else { "#ddd" });
        lines.push(format!(r#"<path d="M{x} {} V{bottom}" stroke="{colour}"/>"#, TOP - 6.0));
        lines.push(text(x, bottom + 16.0, r#"text-anchor="middle""#, &share.to_string()));
    }
    for (index, (name, colour)) in guests.into_iter().zip(COLOURS).enumerate() {
        let x = width - 190.0 + 92.0 * index as f64;
        lines.extend([bar(x, 32.0, 11.0, colour), text(x + 16.0, 42.0, "", name)]);
        for (row, (_, speeds)) in rows.iter().enumerate() {
            let (y, speed) = (TOP + ROW * row as f64 + 12.0 * index as f64, speeds[index]);
            lines.push(bar(LEFT, y, NATIVE * speed, colour));
            lines.push(text(width - 14.0, y + 10.0, r#"font-size="11" text-anchor="end""#, &format!("{speed:.2}")));
        }
    }
    let names = rows.iter().enumerate();
    lines.extend(
        names.map(|(row, (name, _))| text(LEFT - 8.0, TOP + ROW * row as f64 + 16.0, r#"text-anchor="end""#, name)),
    );
    lines.join("\n") + "\n</svg>\n"
}
