// Starts each part that the page has.

const showTrend = byId("charts") ? startTrends() : () => {};
const showCard = byId("card") && startScorecard(showTrend);
if (byId("table")) {
  startTable((place) => {
    if (!showCard) return;
    showCard(place);
    byId("card").focus({ preventScroll: true });
    byId("scorecard").scrollIntoView();
  });
}
if (byId("comparison-list")) startComparisons();

// Paper cannot be clicked, so it gets the quotes of every aspect that is not general talk.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details.row:not([open], .general)");
  for (const row of closed) row.open = true;
  addEventListener("afterprint", () => closed.forEach((row) => (row.open = false)), { once: true });
});
