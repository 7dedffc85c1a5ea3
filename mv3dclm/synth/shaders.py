"""The GLSL of the drawing pass. Diffuse light is summed per vertex, because software renderers pay by the pixel."""

VERTEX = """#version 330 core
layout(location = 0) in vec4 position_lit;
layout(location = 1) in vec4 normal_openness;
layout(location = 2) in vec4 uvs;
layout(location = 3) in vec3 colour;
uniform mat4 clip_from_head;
uniform vec3 light[7];  // Direction and colour of the key, the fill and the sky; then the camera's place.
uniform vec4 material[2];  // Tint and opacity; shine, gloss, whether the back is lit too, the wrap of light.
uniform bool show_normals;
out vec4 texture_at;
out vec3 diffuse;
out vec3 highlight;  // Cosine to the key's half vector, its strength, and the sheen at grazing angles.

void main() {
    vec3 to_camera = normalize(light[6] - position_lit.xyz), n = normal_openness.xyz;
    if (material[1].z > 0.0 && dot(n, to_camera) < 0.0) n = -n;
    float wrap = material[1].w, openness = normal_openness.w;
    float key = max(dot(n, light[0]) + wrap, 0.0) / (1.0 + wrap) * position_lit.w * min(1.0, 0.25 + 1.3 * openness);
    float fill = max(dot(n, light[2]) + 0.3, 0.0) / 1.3;
    vec3 received = key * light[1] + openness * (fill * light[3] + (0.7 + 0.45 * dot(n, light[4])) * light[5]);
    diffuse = colour * pow(received + 1e-4, vec3(1.0 / 2.2));
    if (show_normals) diffuse = 0.5 + 0.5 * n;
    float grazing = 1.0 - abs(dot(n, to_camera));
    highlight = vec3(dot(n, normalize(light[0] + to_camera)), material[1].x * sqrt(key * light[1].g),
                     material[1].x * openness * grazing * grazing * grazing * light[5].g);
    texture_at = uvs;
    gl_Position = clip_from_head * vec4(position_lit.xyz, 1.0);
}
"""

FRAGMENT = """#version 330 core
#define CUT_OUT {cut_out:d}
#define PAINTED {painted:d}
#define NORMALS {normals:d}
in vec4 texture_at;
in vec3 diffuse;
in vec3 highlight;
uniform vec4 material[2];
uniform sampler2D base, paint;
out vec4 fragment;

void main() {{
    vec4 texel = texture(base, vec2(texture_at.x, 1.0 - texture_at.y));
#if CUT_OUT
    if (texel.a < 0.5) discard;
#endif
    vec3 albedo = texel.rgb * material[0].rgb;
    float bare = 1.0;
#if PAINTED
    vec4 painted = texture(paint, texture_at.zw);
    albedo = albedo * (1.0 - painted.a) + painted.rgb;
    bare = 1.0 - 0.7 * painted.a;
#endif
    float spot = max(1.0 - (1.0 - highlight.x) * material[1].y * 0.25, 0.0);  // Its fourth power is close to Phong's.
    spot *= spot;
    float specular = (spot * spot * highlight.y + highlight.z) * bare;
    fragment = vec4(albedo * diffuse * material[0].a + specular, material[0].a);
#if NORMALS
    fragment = vec4(diffuse, 1.0);
#endif
}}
"""
