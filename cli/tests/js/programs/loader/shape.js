exports.Shape = class Shape {};
