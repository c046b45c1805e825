// As much of Chart.js as the page uses.
declare class Chart {
  constructor(canvas: HTMLCanvasElement, configuration: object);
  destroy(): void;
}
