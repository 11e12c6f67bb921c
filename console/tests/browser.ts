// Chromium on the console of the server at TARN_URL, with a fresh project for each test.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";
import axe from "axe-core";
import { type Page, chromium } from "playwright-core";

const server = process.env.TARN_URL;

const browser = await chromium.launch({
  executablePath: process.env.TARN_CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--disable-sync"],
});
after(() => browser.close());

export class Visit {
  page: Page;
  project = `p${randomUUID().slice(0, 8)}`;

  constructor(page: Page) {
    this.page = page;
  }

  open(...parts: string[]) {
    const address = [this.project, ...parts].map(encodeURIComponent).join("/");
    return this.page.goto(`${server}/console/#/${address}`);
  }

  /** Calls the API from outside the browser, as the owner. */
  async call(path: string, body: object | string) {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(server + path, { method: "POST", body: text });
    const answer = await response.json();
    assert.ok(response.ok, JSON.stringify(answer));
    return answer;
  }

  async sql(query: string): Promise<string[][]> {
    const answer = await this.call(`/bigquery/v2/projects/${this.project}/queries`, {
      query,
      useLegacySql: false,
    });
    return (answer.rows ?? []).map((row: { f: { v: string }[] }) => row.f.map(({ v }) => v));
  }

  click = (name: string) => this.page.getByRole("button", { name, exact: true }).first().click();
  follow = (name: string | RegExp) => this.page.getByRole("link", { name }).first().click();
  fill = (label: string, text: string) => this.page.getByLabel(label, { exact: true }).fill(text);
  see = (text: string | RegExp) => this.page.getByText(text).first().waitFor();

  /** Presses the dialog's button, and waits for it to close. */
  async submit() {
    await this.page.locator("dialog footer button").click();
    await this.page.locator("dialog").waitFor({ state: "detached" });
  }

  async run(sql: string) {
    await this.fill("Query", sql);
    await this.page.keyboard.press("Control+Enter");
  }

  /** Drops a file on the bucket that is open. */
  async drop(name: string, content: string) {
    const dataTransfer = await this.page.evaluateHandle(
      (file) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([file.content], file.name));
        return transfer;
      },
      { name, content },
    );
    await this.page.locator(".drop").dispatchEvent("drop", { dataTransfer });
    await this.page.getByRole("cell", { name, exact: true }).waitFor();
  }

  async expectAccessible() {
    await this.page.locator(".waiting").first().waitFor({ state: "detached" });
    await this.page.evaluate(axe.source);
    const { violations } = await this.page.evaluate<axe.AxeResults>("axe.run()");
    const serious = violations.filter(
      ({ impact }) => impact === "serious" || impact === "critical",
    );
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`),
      [],
    );
  }
}

/** A test that also fails if the page throws or breaks its content security policy. */
export function scenario(name: string, steps: (visit: Visit) => Promise<void>) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1360, height: 800 } });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    try {
      await steps(new Visit(page));
    } finally {
      await page.close();
    }
    assert.deepEqual(faults, []);
  });
}
