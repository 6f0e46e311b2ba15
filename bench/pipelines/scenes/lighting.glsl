// Point lights on a GGX surface.

struct Light {
    vec4 position; // w is the radius.
    vec4 colour;
};

vec3 shade(Light light, vec3 world, vec3 normal, vec3 view, vec3 albedo, float roughness) {
    vec3 offset = light.position.xyz - world;
    float squared = dot(offset, offset);
    vec3 incoming = offset * inversesqrt(squared), halfway = normalize(incoming + view);
    float window = clamp(1.0 - squared / (light.position.w * light.position.w), 0.0, 1.0);
    float lambert = max(dot(normal, incoming), 0.0), facing = max(dot(normal, view), 0.01), aligned = max(dot(normal, halfway), 0.0);
    float alpha = roughness * roughness, spread = aligned * aligned * (alpha * alpha - 1.0) + 1.0;
    float distribution = alpha * alpha / (PI * spread * spread);
    float visibility = 0.5 / mix(2.0 * lambert * facing, lambert + facing, alpha);
    float fresnel = 0.04 + 0.96 * pow(clamp(1.0 - dot(view, halfway), 0.0, 1.0), 5.0);
    return (albedo * (1.0 - fresnel) / PI + distribution * visibility * fresnel) * light.colour.rgb * lambert * window * window / (1.0 + squared);
}
