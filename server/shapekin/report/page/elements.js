"use strict";
// Building the page. Strings become text nodes, so a name is never read as markup.

const byId = (id) => document.getElementById(id);

function element(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svgElement(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const hundredths = (value) => (Math.round(value * 100) / 100).toFixed(2); // Never "-0.00".
const thousandths = (error) => (error * 1000).toFixed(1);
