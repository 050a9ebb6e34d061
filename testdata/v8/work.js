// Spends its time in optimized and interpreted code, the collector, a regular expression and native code.
const scale = Number(process.argv[2] || 1);

function fib(n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

function allocate() {
  const kept = [];
  for (let i = 0; i < 100000; i++) kept.push({ ["key" + (i % 50)]: i, text: "é, " + i });
  return JSON.stringify(kept).length;
}

for (let round = 0; round < scale; round++) {
  fib(31);
  allocate();
  /(a,)?a+b/.test("a".repeat(3000));
  new Function("n", "let sum = 0; for (let i = 0; i < n; i++) sum += i % " + (round + 2) + "; return sum")(2e6);
}
