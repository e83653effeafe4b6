// Illustrations of the court cards, jokers and players, as SVG markup.
// A court figure is the upper half of its card: x runs from −73 to 73, and y from 0 down to 135.

const INK = "#23263b";
const GOLD = "#eab73f";
const RED = "#c62a32";
const BLUE = "#27508f";
const GREEN = "#25705a";
const PAPER = "#fffdf6";
const SKIN = "#fbe6cb";

const SUIT_PALETTES = {
  S: { robe: BLUE, trim: RED, hair: "#e6e3dc" },
  H: { robe: RED, trim: BLUE, hair: "#f0c869" },
  C: { robe: GREEN, trim: RED, hair: "#9a6a3f" },
  D: { robe: RED, trim: INK, hair: "#dd9a4b" },
};

const drawPath = (path, fill = "none") => `<path d="${path}" fill="${fill}"/>`;
const drawStroke = (path, colour, width, dashes = "none") =>
  `<path d="${path}" fill="none" stroke="${colour}" stroke-width="${width}" stroke-dasharray="${dashes}"/>`;
const drawCircle = (x, y, radius, fill) =>
  `<circle cx="${x}" cy="${y}" r="${radius}" fill="${fill}"/>`;
const addMirrorImage = (markup) => `${markup}<g transform="scale(-1 1)">${markup}</g>`;
const addOutline = (markup) =>
  `<g stroke="${INK}" stroke-width="1.4" stroke-linejoin="round" stroke-linecap="round">${markup}</g>`;

const drawFace = (skin = SKIN, mouth = "M-5 68Q0 65.5 5 68Q0 72.5-5 68") =>
  drawPath("M-8 72V88Q0 94 8 88V72", skin) +
  drawPath("M-18 35V56Q-16 76 0 79Q16 76 18 56V35Z", skin) +
  addMirrorImage(
    drawPath("M4 45Q9 41.5 14 45") +
      drawPath("M4.5 51Q9 46.5 14 51Q9 54 4.5 51", PAPER) +
      drawCircle(9, 50.3, 1.2, INK),
  ) +
  drawPath("M-1 50L-4 61Q0 63.5 3 61") +
  `<path d="${mouth}" fill="${RED}" stroke-width=".7"/>`;

const drawRobe = ({ robe, trim }) =>
  drawPath("M-73 135V116Q-66 90-22 81H22Q66 90 73 116V135", robe) +
  addMirrorImage(
    drawStroke("M47 94Q54 112 50 134", GOLD, 3) +
      drawStroke("M57 101Q63 116 60 134", PAPER, 3, "0 7") +
      drawStroke("M66 110Q69 122 68 134", GOLD, 2),
  ) +
  drawPath("M-22 82L-17 135H17L22 82Z", trim) +
  [108, 124].map((y) => drawPath(`M0 ${y - 7}l7 7-7 7-7-7Z`, GOLD)).join("");

const drawLapels = (fill, spotColour) =>
  addMirrorImage(
    drawPath("M20 81L38 86Q40 112 31 135H14Q23 108 20 81Z", fill) +
      drawStroke("M29 93Q30 112 24 131", spotColour, 3.5, "1.5 9"),
  );

const drawHand = (x, y) =>
  drawPath(`M${x - 8} ${y}q0-7 8-7t8 7v6q-8 6-16 0Z`, SKIN) +
  drawPath(`M${x - 7} ${y - 1}h8m-8 4.5h8`);

const drawCrownBand = ({ trim }) =>
  drawPath("M-23 30Q0 25 23 30L22 39Q0 34-22 39Z", trim) +
  drawStroke("M-16 33.2Q0 30 17 33.3", PAPER, 3, "0 8");

const drawKing = (palette) =>
  drawRobe(palette) +
  drawLapels(PAPER, INK) +
  addMirrorImage(
    drawPath("M0 36H22C31 52 25 64 33 73C36 84 20 87 14 78H0", palette.hair) +
      drawPath("M22 46C26 58 22 68 28 77"),
  ) +
  drawFace() +
  drawPath("M-18 58Q-12 72-5 72Q0 75 5 72Q12 72 18 58Q21 86 0 99Q-21 86-18 58Z", palette.hair) +
  addMirrorImage(
    drawPath("M4 79Q6 86 3 92M11 75Q13 82 9 88") +
      drawPath("M0 63.5Q9 61 15 70Q6 70 0 66Z", palette.hair),
  ) +
  drawPath("M-21 30Q-22 9 0 9T21 30Z", RED) +
  drawPath("M-23 31L-31 9L-13 21L0 6L13 21L31 9L23 31Q0 26-23 31Z", GOLD) +
  addMirrorImage(drawCircle(31, 9, 3, PAPER)) +
  drawCircle(0, 20, 2.6, RED) +
  drawCrownBand(palette) +
  drawPath("M50 88V18L55 6L60 18V88Z", "#dfe6ee") +
  drawPath("M55 18V88") +
  drawPath("M42 87H68V93H58V118H52V93H42Z", GOLD) +
  drawCircle(55, 120, 4.5, GOLD) +
  drawHand(55, 103);

const drawQueen = (palette) =>
  drawPath("M-22 32C-40 52-34 72-44 90H44C34 72 40 52 22 32Z", palette.trim) +
  drawRobe(palette) +
  drawLapels(GOLD, RED) +
  addMirrorImage(
    drawPath("M0 34H21C33 52 21 64 30 80Q33 96 20 98Q23 86 10 76H0", palette.hair) +
      drawPath("M22 50C25 62 19 70 25 88"),
  ) +
  drawPath("M-17 83Q0 76 17 83Q12 100 0 100T-17 83Z", SKIN) +
  drawFace() +
  drawStroke("M-11 83Q0 99 11 83", RED, 3.5, "0 5") +
  addMirrorImage(
    drawPath("M0 35Q8 43 19 46L21 35Z", palette.hair) +
      `<circle cx="11" cy="61" r="3.6" fill="#f3b5a5" stroke="none"/>`,
  ) +
  drawPath("M-23 31L-27 15Q-18 25-14 12Q-6 23 0 8Q6 23 14 12Q18 25 27 15L23 31Q0 26-23 31Z", GOLD) +
  addMirrorImage(drawCircle(27, 14, 2.6, PAPER) + drawCircle(14, 11, 2.6, PAPER)) +
  drawCircle(0, 7, 3, RED) +
  drawCrownBand(palette) +
  drawStroke("M55 112Q50 84 55 56", GREEN, 3) +
  drawPath("M53 82Q56 68 68 68Q66 81 53 82Z", GREEN) +
  [0, 72, 144, 216, 288]
    .map((angle) => `<g transform="rotate(${angle} 55 48)">${drawCircle(55, 40, 6, RED)}</g>`)
    .join("") +
  drawCircle(55, 48, 4.5, GOLD) +
  drawHand(54, 103);

const drawJack = (palette) =>
  drawRobe(palette) +
  drawLapels(GOLD, INK) +
  addMirrorImage(
    drawPath("M0 36H22Q29 52 26 62C37 68 28 82 17 74H0", palette.hair) +
      drawPath("M22 44Q25 56 22 66Q27 68 26 72"),
  ) +
  drawFace() +
  addMirrorImage(drawPath("M0 88L10 79L24 83L15 98Z", PAPER)) +
  drawPath("M4 24Q14 1 42 6Q34 22 4 24Z", PAPER) +
  drawPath("M8 22Q22 10 37 8") +
  drawPath("M-22 33C-42 24-26 11-4 13Q26 16 26 28L22 34Z", palette.robe) +
  drawCrownBand({ trim: GOLD }) +
  drawPath("M53 135V22H57V135", GOLD) +
  drawPath("M55 4L60 17L55 25L50 17Z", "#dfe6ee") +
  drawPath("M57 33Q65 33 67 26Q74 41 67 56Q65 48 57 48ZM53 35L44 41L53 46Z", "#dfe6ee") +
  drawHand(55, 103);

/** A king, queen or jack, by `rank`. */
export const drawCourtFigure = (rank, suit) =>
  addOutline({ K: drawKing, Q: drawQueen, J: drawJack }[rank](SUIT_PALETTES[suit]));

/** The big joker is in colour, and the little one in greys. */
export function drawJester(isBig) {
  const [left, right, bell] = isBig ? [RED, BLUE, GOLD] : ["#4b5063", "#a9aebb", PAPER];
  const drawHalf = (primaryColour, secondaryColour) =>
    drawPath("M0 84H20Q46 90 50 122L30 150H0Z", secondaryColour) +
    drawPath("M0 78H14Q30 78 44 96L24 95L26 116L9 102L0 120Z", primaryColour) +
    drawCircle(45, 98, 4, bell) +
    drawCircle(27, 119, 4, bell) +
    drawPath("M0 38V26Q18-2 42 8Q56 16 53 38Q44 22 32 26Q23 30 20 46Z", primaryColour) +
    drawCircle(53, 42, 4.5, bell);
  return addOutline(
    drawPath("M-12 26Q-14-6 12-18Q6 2 12 26Z", bell) +
      drawCircle(15, -20, 4.5, left) +
      drawHalf(right, left) +
      `<g transform="scale(-1 1)">${drawHalf(left, right)}</g>` +
      drawCircle(0, 123, 4, bell) +
      drawFace(SKIN, "M-10 65Q0 70 10 65Q0 79-10 65") +
      drawPath("M-21 33Q0 26 21 33L20 41Q0 34-20 41Z", bell),
  );
}

const FRINGE = "M-20 52C-27 18 27 18 20 52Q16 40 6 37Q-8 43-17 42Z";
const SHORT = "M-19 50C-26 20 26 20 19 50L15 38Q0 34-15 38Z";
const GLASSES = addMirrorImage(drawCircle(9.5, 51, 7, "none")) + drawPath("M-2.5 50H2.5");
const MOUSTACHE = "M0 63Q10 61 13 69Q5 68 0 66Q-5 68-13 69Q-10 61 0 63Z";
const PORTRAIT_STYLES = {
  June: {
    skin: "#c98f66",
    hair: "#2e2430",
    backHair: "M-20 36Q-36 56-27 82H27Q36 56 20 36Z",
    frontHair: FRINGE,
  },
  Rose: {
    skin: SKIN,
    hair: "#d9d6df",
    backHair: "M-11 30C-18 10 18 10 11 30Z",
    frontHair: FRINGE,
    accessory: GLASSES,
  },
  Hank: { skin: "#f0c9a2", hair: "#7b4f2e", frontHair: SHORT + MOUSTACHE },
  Walt: { skin: "#b57c56", hair: "#e8e6e1", frontHair: SHORT, accessory: GLASSES },
  Ida: {
    skin: SKIN,
    hair: "#c2602f",
    backHair: "M-20 36Q-34 54-25 70H25Q34 54 20 36Z",
    frontHair: FRINGE,
  },
};

/** The head and shoulders of the player `name`, in the view box -40 16 80 80. */
export function drawPortrait(name) {
  const { skin, hair, backHair = "", frontHair, accessory = "" } = PORTRAIT_STYLES[name];
  return addOutline(
    drawPath(backHair, hair) +
      drawPath("M-34 100Q-30 82 0 82T34 100Z", PAPER) +
      drawFace(skin, "M-7 67.5Q0 70 7 67.5Q0 76-7 67.5") +
      drawPath(frontHair, hair) +
      accessory,
  );
}
