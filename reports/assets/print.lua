-- Makes the PDF from the page's own Quarto document. Its Markdown is set as it stands. Each block
-- of HTML gives way to the Typst that was written for it, or, once edited, to Pandoc's reading of it.

local function read(name)
  local file = assert(io.open("assets/print/" .. name, "rb"))
  local content = file:read("a")
  file:close()
  return content
end

local written = quarto.json.decode(read("blocks.json"))
local TAGS = { ["<code>"] = "#mono[", ["<strong>"] = "#strong[", ["</code>"] = "]", ["</strong>"] = "]" }

local function inline(typst) return pandoc.RawInline("typst", typst) end
local function block(typst) return pandoc.RawBlock("typst", typst) end

-- Text stays in string literals, where no character is markup.
local function literal(text)
  return '"' .. text:gsub('[\\"{<`\n\t]', function(c) return ("\\u{%x}"):format(c:byte()) end) .. '"'
end

local function around(raw, opening, content, closing)
  return pandoc.List({ raw(opening) }) .. content .. { raw(closing) }
end

local function words(inlines)
  local result, run = pandoc.Inlines({}), ""
  local function flush()
    if run ~= "" then result:insert(inline("#words(" .. literal(run) .. ")")) end
    run = ""
  end
  for _, each in ipairs(inlines) do
    if each.t == "Str" or each.t == "Space" or each.t == "SoftBreak" then
      run = run .. (each.t == "Str" and each.text or " ")
    else
      flush()
      result:insert(each)
    end
  end
  flush()
  return result
end

local edited = {
  RawBlock = function(raw)
    if raw.format ~= "html" then return nil end
    local typst = written[pandoc.utils.sha1(raw.text)]
    return typst and block(typst) or pandoc.read(raw.text, "html").blocks
  end,
  Span = function(span)
    if not span.classes:includes("tag") then return nil end
    local label = literal(pandoc.utils.stringify(span))
    return inline("#tag(" .. label .. ", " .. literal(span.classes[2] or "plain") .. ")")
  end,
}

local set = {
  Inlines = words,
  Code = function(code) return inline("#name(" .. literal(code.text) .. ")") end,
  RawInline = function(raw)
    local colour = raw.format == "html" and raw.text:match('^<span class="swatch".-(#%x+)')
    local typst = colour and '#swatch("' .. colour .. '")' or TAGS[raw.text]
    return typst and inline(typst)
  end,
  Link = function(link)
    local anchor = link.target:match("^#([%w-]+)$")
    return anchor and around(inline, "#refer(<" .. anchor .. ">)[", link.content, "]")
  end,
  Header = function(header)
    local call = header.level == 1 and "#top-title[" or "#heading(level: " .. header.level - 1 .. ")["
    local label = header.identifier:match("^[%w-]+$") and " <" .. header.identifier .. ">" or ""
    return pandoc.Plain(around(inline, call, header.content, "]" .. label))
  end,
  Div = function(div)
    local role, content = div.classes[1], div.content
    if role == "note" or role == "warning" then
      return around(block, '#prose("' .. role .. '")[', content, "]")
    elseif role == "cluster" or role == "class" then
      return around(block, "#card[", content, "]")
    elseif role == "side" then
      return nil
    elseif role == "side-by-side" then
      local cells = pandoc.List()
      for _, side in ipairs(content) do
        cells:extend(around(block, "[", side.t == "Div" and side.content or { side }, "],"))
      end
      return around(block, "#beside(" .. math.min(#content, 3) .. ", (", cells, "))")
    end
    return role == "first-screen" and content .. { block("#contents()") } or content
  end,
}

function Pandoc(document)
  local start = block(read("print.typ") .. "\n#show: survey")
  document.blocks = pandoc.Blocks({ start }) .. document.blocks:walk(edited):walk(set)
  return document
end
