"use strict";
// This folder's scripts are joined into one. Users' text enters the page only as text nodes.

const $ = (id) => document.getElementById(id);
const task = JSON.parse($("task").textContent);
const numbers = task.questions.map((_, number) => number);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, element("wbr", {})]);

function examplesOf(name) {
  const urls = task.examples[task.classes.indexOf(name)] ?? [];
  return urls.map((src) => element("img", { loading: "lazy", src, alt: "", className: "example" }));
}

function inWords(answer) {
  if (!answer) return "no answer";
  return answer.label ?? (answer.skipped ? "skipped" : `not ${answer.not.join(", ")}`);
}
