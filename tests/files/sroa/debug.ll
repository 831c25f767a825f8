define i32 @f(i32 %x, i1 %c) !dbg !3 {
entry:
  %n = alloca i32
  %pair = alloca { i32, i32 }
    #dbg_declare(ptr %n, !5, !DIExpression(), !9)
    #dbg_declare(ptr %pair, !7, !DIExpression(), !9)
  %second = getelementptr i32, ptr %pair, i64 1
  store i32 %x, ptr %second
  store i32 0, ptr %n
  br i1 %c, label %then, label %join
then:
  %v = load i32, ptr %second
  store i32 %v, ptr %n
  br label %join
join:
  %r = load i32, ptr %n
  ret i32 %r
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "n", scope: !3, type: !6)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "pair", scope: !3, type: !8)
!8 = !DICompositeType(tag: DW_TAG_structure_type, size: 64, elements: !{})
!9 = !DILocation(line: 1, scope: !3)
