exports.siblings = module.parent.children.length;
require('./shape.js');
