/** The style sheet of every report. Its text has a contrast of at least 4.5 to 1. */
export const STYLE = `
body { margin: 0 auto; padding: 24px; max-width: 1120px; color: #1c232b; background: white;
  font: 14px/1.5 system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 24px; margin: 0 0 10px }
h2 { font-size: 17px; margin: 30px 0 8px; padding-bottom: 4px; border-bottom: 1px solid #d9dee4 }
p { margin: 6px 0; color: #4d5762 }
dl { display: flex; flex-wrap: wrap; gap: 8px 36px; margin: 0 0 16px }
dt { color: #66707b; font-size: 12px }
dd { margin: 0; font-size: 18px; font-weight: 600 }
small { font-size: 13px; font-weight: 400; color: #4d5762 }
.stage { position: relative; border: 1px solid #d9dee4; border-radius: 6px; overflow: hidden }
.stage canvas { display: block; width: 100%; height: 560px; cursor: grab }
.bar { display: flex; flex-wrap: wrap; align-items: center; gap: 6px 16px; padding: 7px 12px; background: #f5f7f9;
  border-top: 1px solid #d9dee4; font-size: 13px }
.bar:not(:has(button, input, select)) { display: none }
.bar span { display: contents }
.bar label { display: flex; align-items: center; gap: 5px }
.bar input { accent-color: #3b75af }
.bar input[type=range] { width: 90px }
.bar #time { flex: 1 }
.bar output { min-width: 2em; font-variant-numeric: tabular-nums }
button, select, input[type=number] { font: inherit; color: inherit; padding: 2px 10px; border: 1px solid #b9c1ca; border-radius: 4px; background: white }
.key { position: absolute; top: 10px; left: 12px; font-size: 13px; pointer-events: none; background: #ffffffc0;
  padding: 4px 8px; border-radius: 4px }
.key i, figcaption i { display: inline-block; width: 11px; height: 11px; margin-right: 5px; border-radius: 2px }
.key i.ramp { width: 110px; margin: 0 5px }
.absent { padding: 24px; text-align: center }
.warning { padding: 6px 10px; border-left: 3px solid #e07b25; background: #fdf5ec; color: inherit }
section + #view { margin-top: 20px }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(320px, 1fr)); gap: 12px }
.large { display: flex; flex-wrap: wrap; gap: 20px }
figure { margin: 0; break-inside: avoid }
figure img { max-width: 100% }
figcaption { text-align: center; font-size: 12px; color: #4d5762 }
figcaption span { display: inline-block; margin: 0 5px }
.table { overflow-x: auto; margin: 12px 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; border-block: 1.5px solid #1c232b; overflow-wrap: normal }
th { border-bottom: 1px solid #1c232b; font-weight: 600 }
th, td { padding: 3px 12px; text-align: right }
th:first-child, td:first-child { text-align: left }
pre { padding: 10px 12px; background: #f5f7f9; border-radius: 4px; white-space: pre-wrap; max-height: 480px; overflow: auto; font-size: 12px }
body:has(.explorer) { max-width: 1320px }
.explorer { display: grid; grid-template-columns: minmax(0, 1fr) 400px; gap: 10px 22px; align-items: start }
.explorer .stage canvas { height: 470px }
.explorer .bar select { max-width: 260px }
.row { display: flex; flex-wrap: wrap; align-items: center; gap: 6px 14px; font-size: 13px }
.row input[type=number] { width: 4em; padding-right: 2px }
.row output { margin-left: auto }
.explorer > .row { grid-column: 1 / -1; gap: 6px }
.sentence { margin: 0; padding: 8px 14px; min-height: 3em; color: inherit; border-top: 1px solid #d9dee4 }
.candidates > .row { margin: 12px 0 8px }
.candidates .table { max-height: 279px; margin: 0; border-block: 1.5px solid #1c232b; scroll-padding-top: 32px }
.candidates table { width: 100%; border: 0; font-size: 13px; white-space: nowrap }
.candidates th { position: sticky; top: 0; background: white; box-shadow: 0 1px #1c232b; border: 0 }
.candidates th button { padding: 0; border: 0; white-space: normal; text-align: right; cursor: pointer }
.candidates th, .candidates td { padding: 3px 5px }
.candidates tbody tr { cursor: pointer }
.candidates tbody tr:hover { background: #f5f7f9 }
.candidates tr[aria-selected=true] { background: #dfebf8 !important }
[aria-sort=ascending] button::after { content: ' ▲' }
[aria-sort=descending] button::after { content: ' ▼' }
.shares { display: flex; min-width: 70px; height: 11px; border-radius: 2px; overflow: hidden }
.details h2 { margin-top: 0 }
.details h3 { font-size: 14px; margin: 16px 0 2px }
.details p { font-size: 13px; margin: 2px 0 }
.details .verdict { font-size: 18px; font-weight: 600; color: inherit; margin-bottom: 6px }
.details .verdict small { display: block }
.details .table { margin: 10px 0 }
.details table { width: 100%; font-size: 12px }
.details th, .details td { padding: 2px 4px }
.details svg { display: block }
.ending { margin-top: 10px; padding: 2px 0 2px 10px; border-left: 4px solid }
.ending header { display: flex; align-items: baseline; gap: 8px; font-weight: 600 }
.ending button { margin-left: auto; font-size: 12px; font-weight: 400 }
.ending .happened { color: inherit }
button[aria-pressed=true] { background: #dfebf8; border-color: #3b75af }
button:disabled { opacity: 0.5 }
code { font-size: 12px; background: #f5f7f9; padding: 0 3px }
@media (max-width: 960px) { .explorer { grid-template-columns: minmax(0, 1fr) } }
@media print { .bar { display: none } pre { max-height: none } }
`;
