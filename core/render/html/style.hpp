#pragma once

#include <string_view>

namespace cudaprobe {

// The classes c0 to c7 and d0 to d2 are a Pen's colours and dashes.
inline constexpr std::string_view page_style = R"css(
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --text: #1b1f24; --quiet: #59626e; --rule: #dde1e6;
  --good: #17753a; --warning: #8a5a00; --bad: #c0262d;
  --c0: #1668c7; --c1: #d1600a; --c2: #0c8a66; --c3: #a347ba; --c4: #c5304f; --c5: #8a7400; --c6: #0b8fa8; --c7: #6b7480;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111418; --card: #1b2027; --text: #e6e9ed; --quiet: #9ea8b5; --rule: #333b46;
    --good: #5fd08a; --warning: #e8b64c; --bad: #ff8585;
    --c0: #62a8ff; --c1: #ffa14f; --c2: #3fcfa2; --c3: #d592ea; --c4: #ff7d99; --c5: #d9c552; --c6: #55d3ea; --c7: #aab3bf;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1280px; margin: 0 auto; padding: 8px 14px 40px; background: var(--page); color: var(--text);
  font: 15px/1.45 system-ui, "Segoe UI", Roboto, "Liberation Sans", sans-serif; overflow-wrap: anywhere;
}
h1 { margin: 14px 0 2px; font-size: 24px; }
h2 { margin: 22px 0 8px; font-size: 18px; }
h3 { margin: 18px 0 6px; font-size: 15px; }
p { margin: 4px 0; }
pre { margin: 4px 0; white-space: pre-wrap; font-size: 13px; }
summary { padding: 8px 0; font-weight: 600; cursor: pointer; }
.quiet { color: var(--quiet); }
p.quiet { font-size: 13px; }
.good { color: var(--good); }
.warning { color: var(--warning); }
.bad { color: var(--bad); }

.card, figure { min-width: 0; margin: 0; padding: 10px 12px; border: 1px solid var(--rule); border-radius: 8px; background: var(--card); }
section.card { margin: 12px 0; }
.card h2 { margin: 2px 0; }
.verdict { padding-left: 0; overflow: hidden; }
.verdict > * { padding-left: 18px; }
.verdict h2 { margin: -10px -12px 10px 0; padding: 12px; border-left: 6px solid; font-size: 20px; background: color-mix(in srgb, currentColor 8%, transparent); }
.verdict h2:last-child { margin-bottom: -10px; }
.verdict h2.plain { color: var(--c0); }
.headlines, .plots { display: grid; gap: 10px; }
.headlines { grid-template-columns: repeat(auto-fill, minmax(min(47%, 260px), 1fr)); margin: 12px 0 6px; }
.headlines h3 { margin: 0; font-size: 13px; font-weight: 400; color: var(--quiet); }
.headlines p { margin: 2px 0; }
.headlines b { font-size: 22px; }
.headlines p.good, .headlines p.warning, .headlines p.bad { font-size: 13px; }
.minor { columns: 360px; column-gap: 28px; margin: 10px 0 6px; }
.minor > div { display: flex; justify-content: space-between; gap: 12px; padding: 3px 0; break-inside: avoid; }
.minor h3, .minor p { margin: 0; font-size: 14px; font-weight: 400; }
.minor h3 { flex: 1; color: var(--quiet); }
.minor p { text-align: right; }
.plots { grid-template-columns: repeat(auto-fill, minmax(min(100%, 370px), 1fr)); }
.lone { max-width: 546px; margin: 10px 0; }
.meter { min-width: 80px; height: 6px; border-radius: 3px; background: var(--rule); overflow: hidden; }
.meter div { height: 100%; background: var(--pen, var(--c0)); }
.findings div + div { margin-top: 6px; padding-top: 6px; border-top: 1px solid var(--rule); }

.scroll { margin: 6px 0; overflow-x: auto; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 16px 3px 0; border-bottom: 1px solid var(--rule); white-space: nowrap; }
th { color: var(--quiet); font-weight: 400; }
.left { text-align: left; }
.right { text-align: right; }
@media (max-width: 700px) {
  th, td { padding-right: 8px; font-size: 13px; }
  td.left { white-space: normal; overflow-wrap: break-word; }
  .verdict h2 { font-size: 17px; }
}
.source th, .source td { padding: 0 12px 0 0; border: 0; font-size: 13px; white-space: nowrap; }
.source code { white-space: pre; }

figcaption { margin-bottom: 4px; font-weight: 600; }
.plot { display: block; width: 100%; max-width: 520px; }
.plot text { font-size: 12px; fill: var(--text); }
.plot .tick { fill: var(--quiet); }
.plot .halo { stroke: var(--card); stroke-width: 3px; paint-order: stroke; }
.middle { text-anchor: middle; }
.end { text-anchor: end; }
.grid { stroke: var(--rule); }
.guide { stroke: var(--quiet); stroke-dasharray: 4 3; }
polyline { fill: none; stroke: var(--pen); stroke-width: 2; stroke-linejoin: round; }
circle, rect { fill: var(--pen); }
circle { stroke: transparent; stroke-width: 8; }
.d1 polyline { stroke-dasharray: 6 3; }
.d2 polyline { stroke-dasharray: 2 3; }
.swatch { width: 22px; height: 8px; margin-right: 6px; }
.swatch polyline { stroke-width: 3; }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 4px 0 0; padding: 0; list-style: none; font-size: 13px; }
.c0 { --pen: var(--c0); } .c1 { --pen: var(--c1); } .c2 { --pen: var(--c2); } .c3 { --pen: var(--c3); }
.c4 { --pen: var(--c4); } .c5 { --pen: var(--c5); } .c6 { --pen: var(--c6); } .c7 { --pen: var(--c7); }
)css";

}  // namespace cudaprobe
