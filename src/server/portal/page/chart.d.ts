// The parts of Chart.js that the page uses.
declare class Chart {
  constructor(canvas: HTMLCanvasElement, configuration: object);
  destroy(): void;
}
