// Ticks in JavaScript, regular expressions, V8's C++ and its garbage collector.
function records(count) {
  return Array.from({ length: count }, (_, i) => ({ id: i, name: `item-${(i * 7919) % count}` }));
}

function digits(items) {
  return items.reduce((sum, item) => sum + item.name.replace(/\D+/g, "").length, 0);
}

let total = 0;
for (let round = 0; round < 60; round++) {
  const items = JSON.parse(JSON.stringify(records(50000)));
  items.sort((a, b) => (a.name < b.name ? -1 : 1));
  total += digits(items);
}
console.log(total);
